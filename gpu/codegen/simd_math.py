"""Float functions for the host that a C compiler can vectorise, which it cannot do with libm's.

Each is free of branches, stays within 2 units in the last place, and treats NaN, the infinities
and the zeros as libm does. The polynomials are Chebyshev interpolants.
"""

SIMD_MATH: dict[str, str] = {
    "mul_add": """\
#ifdef __FP_FAST_FMAF
#define mul_add(a, b, c) __builtin_fmaf(a, b, c)
#else
#define mul_add(a, b, c) ((a) * (b) + (c))
#endif""",
    "expf": """\
// exp(x) = 2^n exp(r), where n is the integer nearest to x / ln 2.
INLINE float simd_expf(float x) {
  x = x < -104.0f ? -104.0f : x;
  x = x > 89.0f ? 89.0f : x;
  float shifted = mul_add(x, 1.44269504f, 12582912.0f), whole = shifted - 12582912.0f;
  float r = mul_add(whole, 2.12194440e-4f, mul_add(whole, -0.693359375f, x));
  float p = mul_add(mul_add(0.00139261818f, r, 0.00836317763f), r, 0.0416665546f);
  p = mul_add(mul_add(p, r, 0.16666577f), r, 0.5f);
  p = mul_add(p, r * r, r) + 1.0f;
  int n = (int)(bits_of_float(shifted) - 0x4b400000U), half = n >> 1;
  return p * float_of_bits((unsigned)(half + 127) << 23)
           * float_of_bits((unsigned)(n - half + 127) << 23);
}
#define expf simd_expf""",
    "logf": """\
// log(2^n (1 + f)) = n ln 2 + 2 atanh(f / (2 + f)), with 1 + f between 1/sqrt(2) and sqrt(2).
INLINE float simd_logf(float x) {
  int tiny = x < 1.17549435e-38f;
  unsigned bits = bits_of_float(tiny ? x * 8388608.0f : x) - 0x3f3504f3U;
  float n = (float)(((int)bits >> 23) - (tiny ? 23 : 0));
  float f = float_of_bits((bits & 0x7fffffU) + 0x3f3504f3U) - 1.0f;
  float s = f / (2.0f + f), z = s * s;
  float p = mul_add(mul_add(mul_add(2.0f / 9, z, 2.0f / 7), z, 2.0f / 5), z, 2.0f / 3);
  float small = mul_add(n, -2.12194440e-4f, s * mul_add(p, z, -f));
  float result = mul_add(n, 0.693359375f, f + small);
  result = x <= 3.40282347e38f ? result : x;
  result = x == 0 ? float_of_bits(0xff800000U) : result;
  return x < 0 ? float_of_bits(0x7fc00000U) : result;
}
#define logf simd_logf""",
    "tanhf": """\
INLINE float simd_tanhf(float x) {
  float size = fabsf(x), z = x * x;
  float p = mul_add(mul_add(-0.00609671416f, z, 0.020997179f), z, -0.0538509096f);
  p = mul_add(mul_add(p, z, 0.133327697f), z, -0.333333289f);
  float near = mul_add(p * z, size, size), far = 1.0f - 2.0f / (expf(2.0f * size) + 1.0f);
  return copysignf(size < 0.625f ? near : far, x);
}
#define tanhf simd_tanhf""",
    "erff": """\
// Beyond 1, the polynomial is the logarithm of 1 - erf; beyond 4, erf rounds to 1.
INLINE float simd_erff(float x) {
  float size = fabsf(x), z = x * x, t = (size > 4.0f ? 4.0f : size) - 2.0f;
  float p = mul_add(mul_add(7.87587504e-5f, z, -8.01686428e-4f), z, 0.00518908742f);
  p = mul_add(mul_add(p, z, -0.026854212f), z, 0.112835947f);
  p = mul_add(mul_add(p, z, -0.376126267f), z, 0.128379166f);
  float q = mul_add(mul_add(1.63715145e-6f, t, -1.98636202e-5f), t, 1.35353986e-4f);
  q = mul_add(mul_add(mul_add(q, t, -7.33360537e-4f), t, 0.00357086824f), t, -0.0164646751f);
  q = mul_add(mul_add(mul_add(q, t, -0.923750868f), t, -4.41816087f), t, -5.36494127f);
  float near = mul_add(p, size, size), far = 1.0f - expf(q);
  return copysignf(size < 1.0f ? near : far, x);
}
#define erff simd_erff""",
}
