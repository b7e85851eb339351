// One value is broadcast for one user and padded for another, where it is no longer a broadcast.
func.func @scale_and_pulse(%gain: !torch.vtensor<[1],f32>, %signal: !torch.vtensor<[3],f32>)
    -> (!torch.vtensor<[3],f32>, !torch.vtensor<[3],f32>) {
  %one = torch.constant.int 1
  %zero = torch.constant.float 0.0
  %widths = torch.prim.ListConstruct %one, %one : (!torch.int, !torch.int) -> !torch.list<int>
  %pulse = torch.aten.constant_pad_nd %gain, %widths, %zero
      : !torch.vtensor<[1],f32>, !torch.list<int>, !torch.float -> !torch.vtensor<[3],f32>
  %scaled = torch.aten.mul.Tensor %gain, %signal
      : !torch.vtensor<[1],f32>, !torch.vtensor<[3],f32> -> !torch.vtensor<[3],f32>
  %middle = torch.aten.mul.Tensor %pulse, %signal
      : !torch.vtensor<[3],f32>, !torch.vtensor<[3],f32> -> !torch.vtensor<[3],f32>
  return %scaled, %middle : !torch.vtensor<[3],f32>, !torch.vtensor<[3],f32>
}
