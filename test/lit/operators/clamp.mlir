// A bound is one element of the tensor's type, as bytes.
// RUN: %list %s | FileCheck %s

func.func @main(%a: tensor<2xi8>, %b: tensor<2xi16>, %c: tensor<2xf16>, %d: tensor<2xbf16>, %e: tensor<2xf32>) {
  // CHECK: CLAMP(TosaInput_0) min_val=[253] max_val=[127] nan_mode=PROPAGATE
  %0 = tosa.clamp %a min_val(-3 : i8) max_val(127 : i8) : (tensor<2xi8>) -> tensor<2xi8>
  // CHECK: CLAMP(TosaInput_1) min_val=[0, 128] max_val=[2, 1]
  %1 = tosa.clamp %b min_val(-32768 : i16) max_val(258 : i16) : (tensor<2xi16>) -> tensor<2xi16>
  // CHECK: CLAMP(TosaInput_2) min_val=[0, 188] max_val=[0, 124] nan_mode=IGNORE
  %2 = tosa.clamp %c min_val(-1.0 : f16) max_val(0x7C00 : f16) nan_mode<IGNORE> : (tensor<2xf16>) -> tensor<2xf16>
  // CHECK: CLAMP(TosaInput_3) min_val=[128, 255] max_val=[192, 64]
  %3 = tosa.clamp %d min_val(0xFF80 : bf16) max_val(6.0 : bf16) : (tensor<2xbf16>) -> tensor<2xbf16>
  // CHECK: CLAMP(TosaInput_4) min_val=[0, 0, 0, 128] max_val=[255, 255, 127, 127]
  %4 = tosa.clamp %e min_val(-0.0 : f32) max_val(3.40282347E+38 : f32) : (tensor<2xf32>) -> tensor<2xf32>
  // Bounds that are equal as numbers keep their own signs.
  // CHECK: CLAMP(TosaInput_4) min_val=[0, 0, 0, 0] max_val=[255, 255, 127, 127]
  %5 = tosa.clamp %e min_val(0.0 : f32) max_val(3.40282347E+38 : f32) : (tensor<2xf32>) -> tensor<2xf32>
  return
}
