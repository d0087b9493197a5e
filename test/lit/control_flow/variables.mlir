// A variable is a marked tensor. Reading and writing it are IDENTITYs, in the order of the text.
// RUN: %list %s | FileCheck %s

// CHECK-LABEL: main(
// CHECK-NEXT:    IDENTITY(Variable_0) -> TosaOutput_0
// CHECK-NEXT:    IDENTITY(TosaInput_0) -> Variable_0
// CHECK-NEXT:    IDENTITY(TosaOutput_0) -> Variable_1
// CHECK-NEXT:    variable @state Variable_0: INT8[2] = 01 fe
// CHECK-NEXT:    variable @no value Variable_1: INT8[2] = nothing
// CHECK-NEXT:  end
!t = tensor<2xi8>
tosa.variable @state = dense<[1, -2]> : !t
tosa.variable "private" @"no value" {x.remark} : !t
tosa.variable @untouched : !t
func.func @main(%x: !t) -> !t {
  %0 = tosa.variable_read @state : !t
  tosa.variable_write @state, %x : !t
  tosa.variable_write @"no value", %0 : !t
  return %0 : !t
}

// -----

// The generic form of LLVM 21, and of 22 on.
// CHECK-LABEL: main(
// CHECK:         variable @a Variable_0: FP16[1, 2] = 003c 003c
// CHECK-NEXT:    variable @b Variable_1: FP32[] = nothing
"tosa.variable"() <{name = "a", type = f16, var_shape = dense<[1, 2]> : tensor<2xindex>, initial_value = dense<1.0> : tensor<1x2xf16>}> : () -> ()
"tosa.variable"() <{sym_name = "b", type = f32, var_shape = dense<> : tensor<0xindex>}> : () -> ()
func.func @main(%x: tensor<f32>) -> tensor<1x2xf16> {
  %0 = "tosa.variable_read"() <{name = "a"}> : () -> tensor<1x2xf16>
  "tosa.variable_write"(%x) <{name = "b"}> : (tensor<f32>) -> ()
  return %0 : tensor<1x2xf16>
}

// -----

// Up to LLVM 20: the whole type, dotted names, and a declaration inside the function.
// CHECK-LABEL: main(
// CHECK-NEXT:    IDENTITY(TosaInput_0) -> Variable_0
// CHECK-NEXT:    IDENTITY(Variable_0) -> TosaOutput_0
// CHECK-NEXT:    variable @old Variable_0: INT32[2] = 05000000 05000000
!t = tensor<2xi32>
func.func @main(%x: !t) -> !t {
  "tosa.variable"() <{name = "old", type = !t, initial_value = dense<5> : !t}> : () -> ()
  tosa.variable.write @old, %x : !t
  %0 = tosa.variable.read @old : !t
  return %0 : !t
}
