// Modules, functions and calls that make no graph.
// RUN: %errors %s

func.func @main(%x: tensor<i8>) -> tensor<i8> {
  %0 = call @other(%x) : (tensor<i8>) -> tensor<i8>
  return %0 : tensor<i8>
}
func.func private @other(%x: tensor<i8>) -> tensor<i8> {
  // expected-error @+1 {{the call of 'main' is recursive}}
  %0 = call @main(%x) : (tensor<i8>) -> tensor<i8>
  return %0 : tensor<i8>
}

// -----

func.func private @external(tensor<i8>) -> tensor<i8>
func.func @main(%x: tensor<i8>) -> tensor<i8> {
  // expected-error @+1 {{the function 'external' is not defined in this module}}
  %0 = call @external(%x) : (tensor<i8>) -> tensor<i8>
  return %0 : tensor<i8>
}

// -----

func.func private @same(%x: tensor<i8>) -> tensor<i8> { return %x : tensor<i8> }
func.func @main(%x: tensor<i8>) -> tensor<i16> {
  // expected-error @+1 {{the call does not fit the type of 'same'}}
  %0 = call @same(%x) : (tensor<i8>) -> tensor<i16>
  return %0 : tensor<i16>
}

// -----

// expected-error @+1 {{'main' does not return what its signature says}}
func.func @main(%x: tensor<i8>) -> tensor<i16> { return %x : tensor<i8> }

// -----

func.func @main() { return }
// expected-error @+1 {{'main' is defined twice}}
func.func @main() { return }

// -----

module { func.func @main() { return } }
// expected-error @+1 {{several modules have a function 'main'}}
module { func.func @main() { return } }

// -----

// expected-error @+1 {{it stands outside a function}}
%0 = tosa.const values(dense<1> : tensor<i8>) : () -> tensor<i8>
func.func @main() { return }

// -----

func.func @main(%x: tensor<i32>) -> tensor<i32> {
  // expected-error @+1 {{func.return must be the last operation of a function}}
  return %x : tensor<i32>
  %0 = tosa.abs %x : (tensor<i32>) -> tensor<i32>
}

// -----

func.func @main(%x: tensor<i32>) -> tensor<i32> {
  // expected-error @+1 {{an operand is not defined before this use}}
  %0 = tosa.abs %0 : (tensor<i32>) -> tensor<i32>
  return %0 : tensor<i32>
}

// -----

// A return in a branch would leave the function, which is not what a yield does.
!t = tensor<i32>
func.func @main(%c: tensor<i1>, %x: !t) -> !t {
  %0 = tosa.cond_if %c : tensor<i1> -> !t {
    // expected-error @+1 {{func.return}}
    func.return %x : !t
  } else {
    tosa.yield %x : !t
  }
  %1 = tosa.abs %0 : (!t) -> !t
  return %1 : !t
}
