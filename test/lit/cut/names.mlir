// A tensor is found by any of its names. Only what the outputs need stays.
// RUN: %list %s --outputs layer_1 | FileCheck %s --check-prefix=HEAD
// RUN: %list %s --outputs %%sum | FileCheck %s --check-prefix=HEAD
// RUN: %list %s --outputs net/add | FileCheck %s --check-prefix=HEAD
// RUN: %list %s --inputs layer_1 | FileCheck %s --check-prefix=TAIL
// RUN: %list %s --inputs layer_0,%%y --outputs net/exp,image,scores | FileCheck %s --check-prefix=BOTH
// RUN: tosa-translate %s --summary=operators | FileCheck %s --check-prefix=LIST

// HEAD:      main(TosaInput_0: FP32[2]) -> (layer_1)
// HEAD-NEXT:   ADD(TosaInput_0, FP32{1.0, 2.0}) -> layer_1
// HEAD-NEXT:   const layer_0
// HEAD-NEXT: end

// TAIL:      main(layer_1: FP32[2], TosaInput_1: FP32[2]) -> (TosaOutput_0)
// TAIL-NEXT:   ABS(layer_1) -> layer_2
// TAIL-NEXT:   EXP(layer_2) -> layer_3
// TAIL-NEXT:   SUB(layer_3, TosaInput_1) -> TosaOutput_0
// TAIL-NEXT: end

// A constant can become an input, and an input an output.
// BOTH:      main(layer_0: FP32[2], TosaInput_1: FP32[2], TosaInput_0: FP32[2]) -> (layer_3, TosaInput_0_1, TosaOutput_0)
// BOTH-NEXT:   ADD(TosaInput_0, layer_0)

// LIST:      name         value    operator                  type          location
// LIST-NEXT: TosaInput_0  %x       input                     tensor<2xf32>
// LIST-NEXT: TosaInput_1  %y       input                     tensor<2xf32>
// LIST-NEXT: layer_0      %c       const                     tensor<2xf32> {{.*}}names.mlir:[[@LINE+7]]:8{{$}}
// LIST-NEXT: layer_1      %sum     add(TosaInput_0)          tensor<2xf32> {{.*}}names.mlir:[[@LINE+7]]:10 from net/add;net/bias
// LIST-NEXT: layer_2      %0       abs(layer_1)
// LIST-NEXT: layer_3      %1       exp(layer_2)
// LIST-NEXT: TosaOutput_0 %2       sub(layer_3, TosaInput_1)
!t = tensor<2xf32>
func.func @main(%x: !t {tosa.tensor_name = "image"}, %y: !t) -> (!t {tosa.tensor_name = "scores"}) {
  %c = "tosa.const"() <{values = dense<[1.0, 2.0]> : !t}> : () -> !t
  %sum = tosa.add %x, %c : (!t, !t) -> !t loc("net/add;net/bias")
  %0 = tosa.abs %sum : (!t) -> !t loc("net/exp"("net.py":4:0))
  %1 = tosa.exp %0 : (!t) -> !t loc("net/exp"("net.py":4:0))
  %2 = tosa.sub %1, %y : (!t, !t) -> !t
  return %2 : !t
}
