!One = !torch.vtensor<[1],f32>
!Any = !torch.vtensor<[?],f32>
!Three = !torch.vtensor<[3],f32>

func.func @f(%x: !One, %y: !Three, %width: !torch.int) -> !Three {
  %zero = torch.constant.float 0.0
  %one = torch.constant.int 1
  %widths = torch.prim.ListConstruct %width, %width : (!torch.int, !torch.int) -> !torch.list<int>
  %padded = torch.aten.constant_pad_nd %x, %widths, %zero : !One, !torch.list<int>, !torch.float -> !Any
  %sum = torch.aten.add.Tensor %padded, %y, %one : !Any, !Three, !torch.int -> !Three
  return %sum : !Three
}
