module {
  func.func @f(%arg0: tensor<4xf32>) -> tensor<4xf32> {
    %0 = tensor.empty() : tensor<4xf32>
    %1 = tensor.empty() : tensor<1xf32>
    %c0 = arith.constant 0 : index
    %c4 = arith.constant 4 : index
    %c1 = arith.constant 1 : index
    %2 = scf.for %arg1 = %c0 to %c4 step %c1 iter_args(%arg2 = %1) -> (tensor<1xf32>) {
      %extracted_slice = tensor.extract_slice %arg0[%arg1] [1] [1] : tensor<4xf32> to tensor<1xf32>
      %5 = tensor.empty() : tensor<1xf32>
      %mapped_0 = linalg.map { arith.mulf } ins(%extracted_slice, %extracted_slice : tensor<1xf32>, tensor<1xf32>) outs(%5 : tensor<1xf32>)
      scf.yield %mapped_0 : tensor<1xf32>
    }
    %mapped = linalg.map { arith.negf } ins(%arg0 : tensor<4xf32>) outs(%0 : tensor<4xf32>)
    %3 = tensor.empty() : tensor<4xf32>
    %4 = scf.forall (%arg1) in (4) shared_outs(%arg2 = %3) -> (tensor<4xf32>) {
      %extracted_slice = tensor.extract_slice %mapped[%arg1] [1] [1] : tensor<4xf32> to tensor<1xf32>
      %extracted_slice_0 = tensor.extract_slice %arg2[%arg1] [1] [1] : tensor<4xf32> to tensor<1xf32>
      %mapped_1 = linalg.map { arith.addf } ins(%2, %extracted_slice : tensor<1xf32>, tensor<1xf32>) outs(%extracted_slice_0 : tensor<1xf32>)
      scf.forall.in_parallel {
        tensor.parallel_insert_slice %mapped_1 into %arg2[%arg1] [1] [1] : tensor<1xf32> into tensor<4xf32>
      }
    }
    return %4 : tensor<4xf32>
  }
}
