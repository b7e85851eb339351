// A pad with a negative width drops the top row of an image and adds two numbered columns.
func.func @shift(%image: tensor<3x4xf32>) -> tensor<2x6xf32> {
  %shifted = tensor.pad %image low[-1, 0] high[0, 2] {
  ^bb0(%row: index, %column: index):
    %number = arith.index_cast %column : index to i32
    %fill = arith.sitofp %number : i32 to f32
    tensor.yield %fill : f32
  } : tensor<3x4xf32> to tensor<2x6xf32>
  return %shifted : tensor<2x6xf32>
}
