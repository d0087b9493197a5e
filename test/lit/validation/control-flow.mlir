// Regions must fit their operators, and variables their uses.
// RUN: %errors %s

!t = tensor<2xi32>
func.func @regions(%c: tensor<i1>, %cs: tensor<2xi1>, %x: !t) {
  // expected-error @+1 {{the condition must be one bool; it is tensor<2xi1>}}
  %0 = tosa.cond_if %cs : tensor<2xi1> -> !t { tosa.yield %x : !t } else { tosa.yield %x : !t }
  // expected-error @+1 {{else_graph must give the operator's results; there are 2, not 1}}
  %1 = tosa.cond_if %c : tensor<i1> -> !t { tosa.yield %x : !t } else { tosa.yield %x, %x : !t, !t }
  // expected-error @+1 {{then_graph must take the operator's inputs; f32 is not i32}}
  %2 = "tosa.cond_if"(%c, %x) ({ ^bb0(%a: tensor<2xf32>): tosa.yield %x : !t }, { ^bb0(%a: !t): tosa.yield %a : !t }) : (tensor<i1>, !t) -> !t
  // expected-error @+1 {{it must have 2 regions}}
  %3 = "tosa.cond_if"(%c) ({ tosa.yield %x : !t }) : (tensor<i1>) -> !t
  // expected-error @+1 {{cond_graph must give one bool}}
  %4 = tosa.while_loop (%a = %x) : (!t) -> !t { tosa.yield %a : !t } do { ^bb0(%a: !t): tosa.yield %a : !t }
  // expected-error @+1 {{body_graph must give what it takes; [4] is not [2]}}
  %5 = tosa.while_loop (%a = %x) : (!t) -> !t {
    tosa.yield %c : tensor<i1>
  } do {
  ^bb0(%a: !t):
    %longer = tosa.concat %a, %a axis(0) : (!t, !t) -> tensor<4xi32>
    // What is in a region is validated too.
    // expected-error @+1 {{tosa.exp: TOSA does not have it}}
    %6 = tosa.exp %a : (!t) -> !t
    tosa.yield %longer : tensor<4xi32>
  }
  return
}

// -----

tosa.variable @v : tensor<2xf32>
// expected-error @+1 {{'v' is declared twice}}
tosa.variable @v : tensor<2xf32>
// expected-error @+1 {{its data is a tensor<3xf32>, and its type tensor<2xf32>}}
"tosa.variable"() {name = "w", type = tensor<2xf32>, initial_value = dense<1.0> : tensor<3xf32>} : () -> ()
func.func @variables(%x: tensor<3xf32>) {
  // expected-error @+1 {{there is no variable 'u'}}
  %0 = tosa.variable_read @u : tensor<2xf32>
  // expected-error @+1 {{the variable 'v' is f32, not i8}}
  %1 = tosa.variable_read @v : tensor<2xi8>
  // expected-error @+1 {{the tensor must have the variable's shape; [3] is not [2]}}
  tosa.variable_write @v, %x : tensor<3xf32>
  return
}
