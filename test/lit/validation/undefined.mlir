// What TOSA leaves undefined is an error where constants show it, also through other operators.
// RUN: tosa-translate --check --split-input-file --verify-diagnostics %s
// RUN: tosa-translate --check --split-input-file --no-validate %s

!v = tensor<1x3x1xf32>
!i = tensor<1x2xi32>
!r = tensor<1x2x1xf32>
func.func @indices(%x: !v, %u: !r) {
  %good = arith.constant dense<[[0, 2]]> : !i
  %0 = tosa.gather %x, %good : (!v, !i) -> !r
  %past = arith.constant dense<[[0, 3]]> : !i
  // expected-error @+1 {{tosa.gather: an index must be from 0 to 2, and is 3}}
  %1 = tosa.gather %x, %past : (!v, !i) -> !r
  %negative = tosa.sub %good, %past : (!i, !i) -> !i
  // expected-error @+1 {{tosa.scatter: an index must be from 0 to 2, and is -1}}
  %2 = tosa.scatter %x, %negative, %u : (!v, !i, !r) -> !v
  %twice = arith.constant dense<1> : !i
  // expected-error @+1 {{the index 1 occurs twice in one batch}}
  %3 = tosa.scatter %x, %twice, %u : (!v, !i, !r) -> !v
  return
}

// -----

!i = tensor<2xi32>
!b = tensor<2xi8>
func.func @arithmetic(%x: !i, %c: !b, %f: tensor<2xf32>) {
  %zero = arith.constant dense<[4, 0]> : !b
  %wide = tosa.cast %zero : (!b) -> !i
  // expected-error @+1 {{a divisor is 0}}
  %0 = tosa.intdiv %x, %wide : (!i, !i) -> !i
  %1 = tosa.intdiv %wide, %x : (!i, !i) -> !i
  %eight = arith.constant dense<[7, 8]> : !b
  // expected-error @+1 {{the shift must be from 0 to 7, and is 8}}
  %2 = tosa.logical_left_shift %c, %eight : (!b, !b) -> !b
  // expected-error @+1 {{the shift must be from 0 to 63, and is 64}}
  %3 = tosa.mul %x, %x {shift = 64 : i8} : (!i, !i) -> !i
  // expected-error @+1 {{a multiplier must be 0 or more, and is -5}}
  %4 = tosa.rescale %c {multiplier = array<i32: -5>, shift = array<i8: 30>, scale32 = true, double_round = false, per_channel = false} : (!b) -> !b
  %base = arith.constant dense<-1.0> : tensor<1xf32>
  // expected-error @+1 {{the base must be 0 or more, and is -1.0}}
  %5 = tosa.pow %base, %f : (tensor<1xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

!f = tensor<2xf32>
func.func @sums(%y: !f) {
  %small = arith.constant dense<[0.5, 0.0]> : !f
  %mixed = arith.constant dense<[-2.0, 3.0]> : !f
  %positive = tosa.add %small, %small : (!f, !f) -> !f
  %0 = tosa.pow %positive, %y : (!f, !f) -> !f
  %negative = tosa.add %small, %mixed : (!f, !f) -> !f
  // expected-error @+1 {{the base must be 0 or more, and is -1.5}}
  %1 = tosa.pow %negative, %y : (!f, !f) -> !f
  return
}

// -----

!i = tensor<2xi32>
func.func @in_a_branch(%c: tensor<i1>, %x: !i) -> !i {
  %zero = arith.constant dense<0> : !i
  %0 = "tosa.cond_if"(%c) ({
    // expected-error @+1 {{a divisor is 0}}
    %1 = tosa.intdiv %x, %zero : (!i, !i) -> !i
    tosa.yield %1 : !i
  }, {
    tosa.yield %x : !i
  }) : (tensor<i1>) -> !i
  return %0 : !i
}
