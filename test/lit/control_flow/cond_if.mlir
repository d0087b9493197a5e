// Each branch becomes a region of its own, which uses nothing from outside.
// RUN: %list %s | FileCheck %s

// The branches' inputs are given.
// CHECK-LABEL: main(
// CHECK-NEXT:    COND_IF(TosaInput_0, TosaInput_2, TosaInput_1) then_graph=then_0 else_graph=else_0 -> TosaOutput_0
// CHECK-NEXT:  then_0([[A:[a-z_0-9]+]]: INT32[], [[B:[a-z_0-9]+]]: INT32[]) -> ([[R:.*]])
// CHECK-NEXT:    SUB([[A]], [[B]]) -> [[R]]
// CHECK-NEXT:  else_0({{.*}}, [[B:[a-z_0-9]+]]: INT32[]) -> ([[R:.*]])
// CHECK-NEXT:    IDENTITY([[B]]) -> [[R]]
!t = tensor<i32>
func.func @main(%c: tensor<i1>, %x: !t, %y: !t) -> !t {
  %0 = tosa.cond_if %c (%a = %y, %b = %x) : tensor<i1> (!t, !t) -> !t {
  ^bb0(%a: !t, %b: !t):
    %1 = tosa.sub %a, %b : (!t, !t) -> !t
    tosa.yield %1 : !t
  } else {
  ^bb0(%a: !t, %b: !t):
    tosa.yield %b : !t
  }
  return %0 : !t
}

// -----

// Outer values are passed to both branches. Outer constants and shapes are made again inside.
// CHECK-LABEL: main(
// CHECK-NEXT:    COND_IF(TosaInput_0, TosaInput_1, TosaInput_2)
// CHECK-NEXT:  then_0([[X:[a-z_0-9]+]]: INT32[1], {{.*}}: INT32[])
// CHECK-NEXT:    ADD([[X]], INT32{7})
// CHECK:       else_0({{.*}}, [[Y:[a-z_0-9]+]]: INT32[])
// CHECK-NEXT:    RESHAPE([[Y]], shape{1})
!t = tensor<1xi32>
func.func @main(%c: tensor<i1>, %x: !t, %y: tensor<i32>) -> !t {
  %seven = arith.constant dense<7> : !t
  %shape = tosa.const_shape values(dense<1> : tensor<1xindex>) : () -> !tosa.shape<1>
  %0 = tosa.cond_if %c : tensor<i1> -> !t {
    %1 = tosa.add %x, %seven : (!t, !t) -> !t
    tosa.yield %1 : !t
  } else {
    %1 = tosa.reshape %y, %shape : (tensor<i32>, !tosa.shape<1>) -> !t
    tosa.yield %1 : !t
  }
  return %0 : !t
}

// -----

// LLVM 18 to 21 leave out the condition's type, which need not have rank 0.
// CHECK-LABEL: main(
// CHECK-NEXT:    GREATER({{.*}}) -> [[C:.*]]: BOOL[1]
// CHECK-NEXT:    COND_IF([[C]], TosaInput_0, TosaInput_1)
!t = tensor<1xi32>
func.func @main(%x: !t, %y: !t) -> !t {
  %c = tosa.greater %x, %y : (!t, !t) -> tensor<1xi1>
  %0 = tosa.cond_if %c -> (!t) {
    tosa.yield %x : !t
  } else {
    tosa.yield %y : !t
  }
  return %0 : !t
}

// -----

// Without results it goes, unless it has an effect. No printer writes the empty yield properly.
// CHECK-LABEL: main(
// CHECK-NEXT:    COND_IF(TosaInput_0, TosaInput_1) then_graph=then_0
// CHECK-NEXT:    IDENTITY(TosaInput_1) -> TosaOutput_0
// CHECK:       then_0(
// CHECK-NEXT:    IDENTITY({{.*}}) -> Variable_0
tosa.variable @v : tensor<1xi8>
func.func @main(%c: tensor<i1>, %x: tensor<1xi8>) -> tensor<1xi8> {
  tosa.cond_if %c { } else { }
  tosa.cond_if %c : tensor<i1> {
    tosa.variable_write @v, %x : tensor<1xi8>
    tosa.yield  : 
  } else {
    tosa.yield  : 
  }
  return %x : tensor<1xi8>
}

// -----

// Old verifiers let a branch declare no arguments, though the operator has inputs.
// CHECK-LABEL: main(
// CHECK-NEXT:    COND_IF(TosaInput_0, TosaInput_1
// CHECK:       else_0({{[a-z_0-9]+}}: INT32[]
!t = tensor<i32>
func.func @main(%c: tensor<i1>, %x: !t) -> !t {
  %0 = "tosa.cond_if"(%c, %x) ({
  ^bb0(%a: !t):
    "tosa.yield"(%a) : (!t) -> ()
  }, {
    %1 = arith.constant dense<1> : !t
    "tosa.yield"(%1) : (!t) -> ()
  }) : (tensor<i1>, !t) -> !t
  return %0 : !t
}
