// The host's threads. `run_tasks` calls a kernel once for each task, on all cores.
//
// OpenMP would do this too, but Apple's compiler lacks it and GNU's hangs after a fork.

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stddef.h>

typedef void (*Entry)(long long *arguments, long long task);

typedef struct {
  Entry entry;
  long long *arguments;
  long long tasks, batch;
  atomic_llong next;
  atomic_int helpers;
} Job;

enum { STACK_BYTES = 16 << 20, POLLS = 200000, BATCHES_PER_THREAD = 64 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t posted = PTHREAD_COND_INITIALIZER;
static Job *open_job;
static atomic_uint jobs_posted;
static int workers;

static void work_on(Job *job) {
  for (;;) {
    long long first = atomic_fetch_add(&job->next, job->batch);
    if (first >= job->tasks) return;
    for (long long task = first; task < first + job->batch && task < job->tasks; task++)
      job->entry(job->arguments, task);
  }
}

static void *worker(void *unused) {
  for (unsigned seen = 0;;) {
    // Kernels come in quick succession, and waking a thread takes longer than a small one.
    for (int poll = 0; poll < POLLS && jobs_posted == seen; poll++) {}
    pthread_mutex_lock(&lock);
    while (jobs_posted == seen) pthread_cond_wait(&posted, &lock);
    seen = jobs_posted;
    Job *job = open_job;
    if (job) job->helpers++;
    pthread_mutex_unlock(&lock);
    if (job) {
      work_on(job);
      job->helpers--;
    }
  }
  return unused;
}

// Workers block every signal, so that Ctrl-C reaches Python.
static void start_workers(int wanted) {
  pthread_t thread;
  pthread_attr_t attributes;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  while (workers < wanted && pthread_create(&thread, &attributes, worker, NULL) == 0) workers++;
  pthread_attr_destroy(&attributes);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

// A forked child has none of its parent's threads; it starts its own.
static void forget_workers(void) {
  pthread_mutex_init(&lock, NULL);
  pthread_cond_init(&posted, NULL);
  open_job = NULL;
  workers = 0;
}

__attribute__((constructor)) static void watch_forks(void) {
  pthread_atfork(NULL, NULL, forget_workers);
}

void run_tasks(Entry entry, long long *arguments, long long tasks, int threads) {
  Job job = {entry, arguments, tasks, 1 + tasks / (threads * BATCHES_PER_THREAD), 0, 0};
  if (tasks == 1 || threads == 1) {
    work_on(&job);
    return;
  }
  pthread_mutex_lock(&lock);
  if (workers < threads - 1) start_workers(threads - 1);
  open_job = &job;
  jobs_posted++;
  pthread_cond_broadcast(&posted);
  pthread_mutex_unlock(&lock);

  work_on(&job);

  pthread_mutex_lock(&lock);
  if (open_job == &job) open_job = NULL;
  pthread_mutex_unlock(&lock);
  // On a busy machine a yield gives away a whole time slice, so it is the last resort.
  for (int poll = 0; poll < 10 * POLLS && job.helpers; poll++) {}
  while (job.helpers) sched_yield();
}
