// Convolutions, pools and resize. No two numbers of an attribute are alike, so that their order shows.
// RUN: %list %s | FileCheck %s
// RUN: %if arm %{ %arm-translate --serialize %s -o %t.tosa && tosa-translate --diff %s %t.tosa %}

!x = tensor<1x8x9x2xi8>
!z = tensor<1xi8>
!zh = tensor<1xf16>
func.func @main(%x: !x, %w: tensor<4x2x3x2xi8>, %b: tensor<4xi32>, %dw: tensor<2x3x2x2xi8>, %v: tensor<1x4x5x6x1xf16>, %vw: tensor<1x1x1x1x1xf16>, %vb: !zh) -> tensor<1x8x6x4xi32> {
  %p = tosa.const values(dense<-7> : !z) : () -> !z
  %q = tosa.const values(dense<3> : !z) : () -> !z
  %h = tosa.const values(dense<0.0> : !zh) : () -> !zh
  // CHECK: CONV2D(TosaInput_0, TosaInput_1, TosaInput_2, INT8{-7}, INT8{3}) pad=[0, 2, 1, 3] stride=[1, 2] dilation=[2, 1] acc_type=INT32 -> TosaOutput_0: INT32[1, 8, 6, 4]
  %0 = tosa.conv2d %x, %w, %b, %p, %q pad([0, 2, 1, 3]) stride([1, 2]) dilation([2, 1]) acc_type(i32) : (!x, tensor<4x2x3x2xi8>, tensor<4xi32>, !z, !z) -> tensor<1x8x6x4xi32>
  // CHECK-NEXT: DEPTHWISE_CONV2D(TosaInput_0, TosaInput_3, TosaInput_2, INT8{3}, INT8{-7}) pad=[0, 2, 1, 3] stride=[1, 2] dilation=[2, 1] local_bound=True acc_type=INT32
  %1 = tosa.depthwise_conv2d %x, %dw, %b, %q, %p pad([0, 2, 1, 3]) stride([1, 2]) dilation([2, 1]) acc_type(i32) local_bound(true) : (!x, tensor<2x3x2x2xi8>, tensor<4xi32>, !z, !z) -> tensor<1x8x6x4xi32>
  // CHECK-NEXT: TRANSPOSE_CONV2D(TosaInput_0, TosaInput_1, TosaInput_2, INT8{-7}, INT8{3}) out_pad=[-1, 0, 1, 2] stride=[2, 3] local_bound=True acc_type=INT32
  %2 = tosa.transpose_conv2d %x, %w, %b, %p, %q out_pad([-1, 0, 1, 2]) stride([2, 3]) acc_type(i32) local_bound(true) : (!x, tensor<4x2x3x2xi8>, tensor<4xi32>, !z, !z) -> tensor<1x15x30x4xi32>
  // CHECK-NEXT: CONV3D({{.*}}) pad=[0, 1, 2, 4, 5, 8] stride=[1, 2, 3] dilation=[4, 5, 6] local_bound=True acc_type=FP16
  %3 = tosa.conv3d %v, %vw, %vb, %h, %h pad([0, 1, 2, 4, 5, 8]) stride([1, 2, 3]) dilation([4, 5, 6]) acc_type(f16) local_bound(true) : (tensor<1x4x5x6x1xf16>, tensor<1x1x1x1x1xf16>, !zh, !zh, !zh) -> tensor<1x5x6x7x1xf16>
  // CHECK-NEXT: AVG_POOL2D(TosaInput_0, INT8{-7}, INT8{3}) kernel=[3, 4] stride=[1, 2] pad=[0, 1, 2, 3] acc_type=INT32
  %4 = tosa.avg_pool2d %x, %p, %q kernel([3, 4]) stride([1, 2]) pad([0, 1, 2, 3]) acc_type(i32) : (!x, !z, !z) -> tensor<1x7x6x2xi8>
  // CHECK-NEXT: MAX_POOL2D(TosaInput_0) kernel=[3, 4] stride=[1, 2] pad=[0, 1, 2, 3] nan_mode=IGNORE
  %5 = tosa.max_pool2d %x kernel([3, 4]) stride([1, 2]) pad([0, 1, 2, 3]) nan_mode<IGNORE> : (!x) -> tensor<1x7x6x2xi8>
  %scale = tosa.const_shape values(dense<[4, 2, 3, 1]> : tensor<4xindex>) : () -> !tosa.shape<4>
  %offset = tosa.const_shape values(dense<[-1, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
  %border = tosa.const_shape values(dense<[1, 2]> : tensor<2xindex>) : () -> !tosa.shape<2>
  // CHECK-NEXT: RESIZE(TosaInput_0, shape{4, 2, 3, 1}, shape{-1, 0}, shape{1, 2}) mode=NEAREST ->
  %6 = tosa.resize %x, %scale, %offset, %border mode<NEAREST_NEIGHBOR> : (!x, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x16x27x2xi8>
  // CHECK-NEXT: RESIZE({{.*}}) mode=BILINEAR -> {{.*}}: INT32[1, 16, 27, 2]
  %7 = tosa.resize %x, %scale, %offset, %border mode<BILINEAR> : (!x, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x16x27x2xi32>
  return %0 : tensor<1x8x6x4xi32>
}
