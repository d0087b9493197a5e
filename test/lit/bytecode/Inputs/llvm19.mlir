// llvm19-vN.mlirbc: mlir-opt 19.1.7 --emit-bytecode --emit-bytecode-version=N < llvm19.mlir
!t = tensor<2xi32>
!x = tensor<1x2xi8>
tosa.variable @v = dense<[1, -2]> : !t
func.func private @twice(%a: !t) -> !t {
  %0 = tosa.add %a, %a : (!t, !t) -> !t
  return %0 : !t
}
func.func @main(%c: tensor<i1> {tf_saved_model.index_path = ["go"]}, %i: !t, %x: !x) -> (!t, tensor<2x1xi32>) {
  %0 = tosa.variable.read @v : !t
  %1 = tosa.while_loop (%a = %0) : (!t) -> !t {
    tosa.yield %c : tensor<i1>
  } do {
  ^bb0(%a: !t):
    %2 = "tosa.cond_if"(%c, %i, %a) ({
    ^bb0(%p: !t, %q: !t):
      %3 = tosa.int_div %p, %q : (!t, !t) -> !t
      tosa.yield %3 : !t
    }, {
    ^bb0(%p: !t, %q: !t):
      tosa.yield %q : !t
    }) : (tensor<i1>, !t, !t) -> !t
    tosa.yield %2 : !t
  }
  %4 = call @twice(%1) : (!t) -> !t
  tosa.variable.write @v, %4 : !t
  %5 = tosa.custom %4 {operator_name = "name", domain_name = "domain", implementation_attrs = "\00\FF"} : (!t) -> !t loc("layer"("net.py":3:4))
  %padding = arith.constant dense<[[1, 0], [0, 1]]> : tensor<2x2xi64>
  %6 = tosa.pad %x, %padding {quantization_info = #tosa.pad_quant<input_zp = -9>} : (!x, tensor<2x2xi64>) -> tensor<2x3xi8>
  %7 = tosa.slice %6 {start = array<i64: 0, 1>, size = array<i64: 2, 2>} : (tensor<2x3xi8>) -> tensor<2x2xi8>
  %w = "tosa.const"() {value = dense_resource<weight> : !x} : () -> !x
  %b = arith.constant dense<-5> : tensor<1xi32>
  %8 = tosa.fully_connected %7, %w, %b {quantization_info = #tosa.conv_quant<input_zp = -9, weight_zp = 2>} : (tensor<2x2xi8>, !x, tensor<1xi32>) -> tensor<2x1xi32>
  return %5, %8 : !t, tensor<2x1xi32>
}
{-# dialect_resources: { builtin: { weight: "0x4000000003FC" } } #-}
