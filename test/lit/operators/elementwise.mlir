// Each elementwise operator, with its operands in order and its attributes.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ %arm-translate --serialize %s -o %t.tosa && tosa-translate --diff %s %t.tosa %}

!f = tensor<2x3xf32>
!i = tensor<2x3xi32>
!b = tensor<2x3xi1>
// CHECK: version 1.0.0{{$}}
func.func @main(%f: !f, %g: tensor<1x3xf32>, %i: !i, %j: !i, %p: !b, %q: !b, %c: tensor<4xi8>, %s: tensor<4xi16>, %t: tensor<513xi16>) -> !f {
  // CHECK: ADD(TosaInput_0, TosaInput_1) -> TosaOutput_0: FP32[2, 3]
  %0 = tosa.add %f, %g : (!f, tensor<1x3xf32>) -> !f
  // CHECK-NEXT: SUB(TosaInput_1, TosaInput_0) ->
  %1 = tosa.sub %g, %f : (tensor<1x3xf32>, !f) -> !f
  // CHECK-NEXT: POW(TosaInput_0, TosaInput_1) ->
  %2 = tosa.pow %f, %g : (!f, tensor<1x3xf32>) -> !f
  // CHECK-NEXT: MAXIMUM(TosaInput_0, TosaInput_0) nan_mode=IGNORE ->
  %3 = tosa.maximum %f, %f nan_mode<IGNORE> : (!f, !f) -> !f
  // CHECK-NEXT: MINIMUM(TosaInput_0, TosaInput_0) nan_mode=IGNORE ->
  %4 = tosa.minimum %f, %f nan_mode<IGNORE> : (!f, !f) -> !f
  // The default is written out, even for integers.
  // CHECK-NEXT: MINIMUM(TosaInput_2, TosaInput_3) nan_mode=PROPAGATE ->
  %5 = tosa.minimum %i, %j : (!i, !i) -> !i
  // CHECK-NEXT: MUL(TosaInput_2, TosaInput_3, INT8{5}) ->
  %five = tosa.const values(dense<5> : tensor<1xi8>) : () -> tensor<1xi8>
  %6 = tosa.mul %i, %j, %five : (!i, !i, tensor<1xi8>) -> !i
  // CHECK-NEXT: INTDIV(TosaInput_2, TosaInput_3) ->
  %7 = tosa.intdiv %i, %j : (!i, !i) -> !i
  // CHECK-NEXT: ARITHMETIC_RIGHT_SHIFT(TosaInput_2, TosaInput_3) round=True ->
  %8 = tosa.arithmetic_right_shift %i, %j round(true) : (!i, !i) -> !i
  // CHECK-NEXT: ARITHMETIC_RIGHT_SHIFT(TosaInput_2, TosaInput_3) ->
  %9 = tosa.arithmetic_right_shift %i, %j round(false) : (!i, !i) -> !i
  // CHECK-NEXT: LOGICAL_LEFT_SHIFT(TosaInput_2, TosaInput_3) ->
  %10 = tosa.logical_left_shift %i, %j : (!i, !i) -> !i
  // CHECK-NEXT: LOGICAL_RIGHT_SHIFT(TosaInput_2, TosaInput_3) ->
  %11 = tosa.logical_right_shift %i, %j : (!i, !i) -> !i
  // CHECK-NEXT: BITWISE_AND(
  %12 = tosa.bitwise_and %i, %j : (!i, !i) -> !i
  // CHECK-NEXT: BITWISE_OR(
  %13 = tosa.bitwise_or %i, %j : (!i, !i) -> !i
  // CHECK-NEXT: BITWISE_XOR(
  %14 = tosa.bitwise_xor %i, %j : (!i, !i) -> !i
  // CHECK-NEXT: BITWISE_NOT(
  %15 = tosa.bitwise_not %i : (!i) -> !i
  // CHECK-NEXT: CLZ(
  %16 = tosa.clz %i : (!i) -> !i
  // CHECK-NEXT: LOGICAL_AND(
  %17 = tosa.logical_and %p, %q : (!b, !b) -> !b
  // CHECK-NEXT: LOGICAL_OR(
  %18 = tosa.logical_or %p, %q : (!b, !b) -> !b
  // CHECK-NEXT: LOGICAL_XOR(
  %19 = tosa.logical_xor %p, %q : (!b, !b) -> !b
  // CHECK-NEXT: LOGICAL_NOT(
  %20 = tosa.logical_not %p : (!b) -> !b
  // CHECK-NEXT: {{ }}EQUAL(TosaInput_2, TosaInput_3) -> {{.*}}: BOOL[2, 3]
  %21 = tosa.equal %i, %j : (!i, !i) -> !b
  // CHECK-NEXT: GREATER(TosaInput_3, TosaInput_2)
  %22 = tosa.greater %j, %i : (!i, !i) -> !b
  // CHECK-NEXT: GREATER_EQUAL(TosaInput_2, TosaInput_3)
  %23 = tosa.greater_equal %i, %j : (!i, !i) -> !b
  // CHECK-NEXT: SELECT(TosaInput_4, TosaInput_3, TosaInput_2)
  %24 = tosa.select %p, %j, %i : (!b, !i, !i) -> !i
  // CHECK-NEXT: ABS(
  %25 = tosa.abs %f : (!f) -> !f
  // CHECK-NEXT: CEIL(
  %26 = tosa.ceil %f : (!f) -> !f
  // CHECK-NEXT: FLOOR(
  %27 = tosa.floor %f : (!f) -> !f
  // CHECK-NEXT: COS(
  %28 = tosa.cos %f : (!f) -> !f
  // CHECK-NEXT: SIN(
  %29 = tosa.sin %f : (!f) -> !f
  // CHECK-NEXT: EXP(
  %30 = tosa.exp %f : (!f) -> !f
  // CHECK-NEXT: LOG(
  %31 = tosa.log %f : (!f) -> !f
  // CHECK-NEXT: RECIPROCAL(
  %32 = tosa.reciprocal %f : (!f) -> !f
  // CHECK-NEXT: RSQRT(
  %33 = tosa.rsqrt %f : (!f) -> !f
  // CHECK-NEXT: ERF(
  %34 = tosa.erf %f : (!f) -> !f
  // CHECK-NEXT: SIGMOID(
  %35 = tosa.sigmoid %f : (!f) -> !f
  // CHECK-NEXT: TANH(
  %36 = tosa.tanh %f : (!f) -> !f
  // CHECK-NEXT: IDENTITY(
  %37 = tosa.identity %f : (!f) -> !f
  // CHECK-NEXT: NEGATE(TosaInput_6, INT8{5}, INT8{-9})
  %nine = tosa.const values(dense<-9> : tensor<1xi8>) : () -> tensor<1xi8>
  %38 = tosa.negate %c, %five, %nine : (tensor<4xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<4xi8>
  // CHECK-NEXT: TABLE(TosaInput_7, TosaInput_8) -> {{.*}}: INT32[4]
  %39 = tosa.table %s, %t : (tensor<4xi16>, tensor<513xi16>) -> tensor<4xi32>
  return %0 : !f
}
