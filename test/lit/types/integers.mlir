// Integer constants, byte for byte, in each spelling.
// RUN: %list %s | FileCheck %s

// CHECK-LABEL: version 1.0.0{{$}}
func.func @lists() -> (tensor<3xi4>, tensor<2x2xi8>, tensor<2xi16>, tensor<3xi32>, tensor<2xi48>, tensor<2xsi8>) {
  // CHECK: INT4[3] = e1 03{{$}}
  %0 = tosa.const values(dense<[1, -2, 3]> : tensor<3xi4>) : () -> tensor<3xi4>
  // CHECK-NEXT: INT8[2, 2] = 80 7f ff 10{{$}}
  %1 = tosa.const values(dense<[[-128, 127], [255, 0x10]]> : tensor<2x2xi8>) : () -> tensor<2x2xi8>
  // CHECK-NEXT: INT16[2] = 0080 0201{{$}}
  %2 = tosa.const values(dense<[-32768, 258]> : tensor<2xi16>) : () -> tensor<2xi16>
  // CHECK-NEXT: INT32[3] = 00000080 ffffff7f f0ffffff{{$}}
  %3 = tosa.const values(dense<[-2147483648, 2147483647, -0x10]> : tensor<3xi32>) : () -> tensor<3xi32>
  // CHECK-NEXT: INT48[2] = feffffffffff ffffffffff7f{{$}}
  %4 = tosa.const values(dense<[-2, 140737488355327]> : tensor<2xi48>) : () -> tensor<2xi48>
  // CHECK-NEXT: INT8[2] = ff 01{{$}}
  %5 = tosa.const values(dense<[-1, 1]> : tensor<2xsi8>) : () -> tensor<2xsi8>
  return %0, %1, %2, %3, %4, %5 : tensor<3xi4>, tensor<2x2xi8>, tensor<2xi16>, tensor<3xi32>, tensor<2xi48>, tensor<2xsi8>
}

// -----

// CHECK-LABEL: version
func.func @splats() -> (tensor<5xi4>, tensor<i4>, tensor<2xi48>, tensor<i32>, tensor<3xi16>) {
  // The half byte that is left over is zero.
  // CHECK: INT4[5] = dd dd 0d{{$}}
  %0 = tosa.const values(dense<-3> : tensor<5xi4>) : () -> tensor<5xi4>
  // CHECK-NEXT: INT4[] = 09{{$}}
  %1 = tosa.const values(dense<-7> : tensor<i4>) : () -> tensor<i4>
  // CHECK-NEXT: INT48[2] = 000000000080 000000000080{{$}}
  %2 = tosa.const values(dense<-140737488355328> : tensor<2xi48>) : () -> tensor<2xi48>
  // CHECK-NEXT: INT32[] = 07000000{{$}}
  %3 = arith.constant dense<7> : tensor<i32>
  // CHECK-NEXT: INT16[3] = 3412 3412 3412{{$}}
  %4 = "arith.constant"() <{value = dense<"0x3412"> : tensor<3xi16>}> : () -> tensor<3xi16>
  return %0, %1, %2, %3, %4 : tensor<5xi4>, tensor<i4>, tensor<2xi48>, tensor<i32>, tensor<3xi16>
}

// -----

// CHECK-LABEL: version
func.func @hex_and_resources() -> (tensor<3xi4>, tensor<2xi48>, tensor<3xi4>, tensor<3xi4>, tensor<2xi48>, tensor<2xi16>) {
  // CHECK: INT4[3] = e1 03{{$}}
  %0 = tosa.const values(dense<"0x010E03"> : tensor<3xi4>) : () -> tensor<3xi4>
  // CHECK-NEXT: INT48[2] = 010203040506 feffffffffff{{$}}
  %1 = tosa.const values(dense<"0x010203040506FEffFFffFFff"> : tensor<2xi48>) : () -> tensor<2xi48>
  // CHECK-NEXT: INT4[3] = e1 03{{$}}
  %2 = tosa.const values(dense_resource<one_to_a_byte> : tensor<3xi4>) : () -> tensor<3xi4>
  // CHECK-NEXT: INT4[3] = e1 03{{$}}
  %3 = tosa.const values(dense_resource<packed> : tensor<3xi4>) : () -> tensor<3xi4>
  // CHECK-NEXT: INT48[2] = 010203040506 0708090a0b0c{{$}}
  %4 = tosa.const values(dense_resource<torch_tensor_2_torch.int48> : tensor<2xi48>) : () -> tensor<2xi48>
  // CHECK-NEXT: INT16[2] = 0102 0304{{$}}
  %5 = arith.constant dense_resource<"a name/with:signs"> : tensor<2xi16>
  return %0, %1, %2, %3, %4, %5 : tensor<3xi4>, tensor<2xi48>, tensor<3xi4>, tensor<3xi4>, tensor<2xi48>, tensor<2xi16>
}
{-#
  dialect_resources: {
    builtin: {
      one_to_a_byte: "0x0100000001FE03",
      packed: "0x01000000E103",
      torch_tensor_2_torch.int48: "0x080000000102030405060708090A0B0C",
      "a name/with:signs": "0x0200000001020304"
    }
  },
  external_resources: { mlir_reproducer: { pipeline: "builtin.module(cse)", verify_each: true } }
#-}

// -----

// CHECK-LABEL: version 1.1.0 draft
func.func @i64() -> tensor<2xi64> {
  // CHECK: INT64[2] = 0000000000000080 0100000000002000{{$}}
  %0 = tosa.const values(dense<[-9223372036854775808, 9007199254740993]> : tensor<2xi64>) : () -> tensor<2xi64>
  return %0 : tensor<2xi64>
}
