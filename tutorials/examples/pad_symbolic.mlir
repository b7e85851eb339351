// Only the run can tell whether this padded row is broadcast, which `-p to-linalg` alone gets wrong.
func.func @weigh(%weights: !torch.vtensor<[1],f32>, %rows: !torch.vtensor<[2,4],f32>, %extra: !torch.int)
    -> !torch.vtensor<[2,4],f32> {
  %zero = torch.constant.int 0
  %half = torch.constant.float 0.5
  %widths = torch.prim.ListConstruct %zero, %extra : (!torch.int, !torch.int) -> !torch.list<int>
  %padded = torch.aten.constant_pad_nd %weights, %widths, %half
      : !torch.vtensor<[1],f32>, !torch.list<int>, !torch.float -> !torch.vtensor<[?],f32>
  %weighed = torch.aten.mul.Tensor %rows, %padded
      : !torch.vtensor<[2,4],f32>, !torch.vtensor<[?],f32> -> !torch.vtensor<[2,4],f32>
  return %weighed : !torch.vtensor<[2,4],f32>
}
