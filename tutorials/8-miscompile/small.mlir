// fold-transposes goes wrong here: @model computes something else: in result 0, element [0, 0, 1] is 1.3628161, expected 0.360958099 ± 6.5e-08 (6 of 8 wrong)
// First bad op: %transposed_0 (linalg.transpose, line 9)
// Inputs: those in the command
// irwb verify small.mlir -p fold.py --input=2x2x2xf32=-0.10535865,0.21520452,1.3628161,-0.88014805,0.3609581,-1.0512097,-0.42438313,-0.5287397
module {
  func.func @model(%arg0: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
    %0 = tensor.empty() : tensor<2x2x2xf32>
    %transposed = linalg.transpose ins(%arg0 : tensor<2x2x2xf32>) outs(%0 : tensor<2x2x2xf32>) permutation = [1, 0, 2] 
    %transposed_0 = linalg.transpose ins(%transposed : tensor<2x2x2xf32>) outs(%0 : tensor<2x2x2xf32>) permutation = [0, 2, 1] 
    return %transposed_0 : tensor<2x2x2xf32>
  }
}
