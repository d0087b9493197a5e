// blockers.mlirbc: mlir-opt 19.1.7 --emit-bytecode < blockers.mlir
!t = tensor<2xf32>
func.func @main(%x: !t) -> !t {
  %0 = math.sqrt %x fastmath<fast> : !t loc("norm"("net.py":12:3))
  %w = "tosa.const"() {value = dense_resource<__elided__> : !t} : () -> !t loc("weight")
  %1 = tosa.add %0, %w : (!t, !t) -> !t
  return %1 : !t
}
