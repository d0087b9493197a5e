// Data that is absent, or does not fit its type.
// RUN: %errors %s

!t = tensor<2xi8>
func.func @lengths() -> (!t, !t, !t, !t, !t, !t, !t, !t, !t, !t, tensor<4xi1>) {
  // expected-error @+1 {{the data of resource '__elided__' was elided}}
  %0 = tosa.const values(dense_resource<__elided__> : !t) : () -> !t
  // expected-error @+1 {{resource 'short' has 1 bytes, and its type needs 2}}
  %1 = tosa.const values(dense_resource<short> : !t) : () -> !t
  // expected-error @+1 {{resource 'long' has 3 bytes}}
  %2 = tosa.const values(dense_resource<long> : !t) : () -> !t
  // expected-error @+1 {{its data has 3 bytes, and its type needs 2}}
  %3 = tosa.const values(dense<"0x010203"> : !t) : () -> !t
  // expected-error @+1 {{odd number of hex digits}}
  %4 = tosa.const values(dense<"0x010"> : !t) : () -> !t
  // expected-error @+1 {{its list does not have the shape of tensor<2xi8>}}
  %5 = tosa.const values(dense<[[1], [2]]> : !t) : () -> !t
  // expected-error @+1 {{its data is a tensor<2xi16>, and its type tensor<2xi8>}}
  %6 = tosa.const values(dense<1> : tensor<2xi16>) : () -> !t
  // expected-error @+1 {{256 does not fit i8}}
  %7 = tosa.const values(dense<256> : !t) : () -> !t
  // expected-error @+1 {{tosa.const:}}
  %8 = "tosa.const"() : () -> !t
  // expected-error @+1 {{its index 2 is outside a size of 2}}
  %9 = tosa.const values(sparse<[[2]], [1]> : !t) : () -> !t
  // expected-error @+1 {{"0x01" is all true from LLVM 23 on, and one true up to LLVM 22}}
  %10 = tosa.const values(dense<"0x01"> : tensor<4xi1>) : () -> tensor<4xi1>
  return %0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10 : !t, !t, !t, !t, !t, !t, !t, !t, !t, !t, tensor<4xi1>
}
{-# dialect_resources: { builtin: { short: "0x0100000001", long: "0x01000000010203" } } #-}

// -----

func.func @fraction() -> tensor<2xi8> {
  // expected-error @+1 {{'1.5' is no i8}}
  %0 = arith.constant dense<[1, 1.5]> : tensor<2xi8>
  return %0 : tensor<2xi8>
}

// -----

func.func @dynamic() -> tensor<?xi8> {
  // expected-error @+1 {{a constant must have a fixed shape}}
  %0 = arith.constant dense<1> : tensor<?xi8>
  return %0 : tensor<?xi8>
}

// -----

!t = tensor<64x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f8E4M3FN>>
func.func @scales() -> !t {
  // expected-error @+1 {{it has 1 scales for 64 values}}
  %0 = tosa.const values(dense<tensor<64x!tosa.block_scaled<BLOCK_SHAPE_32:f8E8M0FNU:f8E4M3FN, {1.0}>> : 1.0 : f8E4M3FN>) : () -> !t
  return %0 : !t
}

// -----

// One bad constant does not hide the faults after it.
func.func @several() -> (tensor<2xi8>, tensor<2xi8>) {
  // expected-error @+1 {{300 does not fit i8}}
  %0 = arith.constant dense<[1, 300]> : tensor<2xi8>
  // expected-error @+1 {{tosa.exp: TOSA does not have it}}
  %1 = tosa.exp %0 : (tensor<2xi8>) -> tensor<2xi8>
  return %0, %1 : tensor<2xi8>, tensor<2xi8>
}
