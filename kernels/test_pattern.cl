// Proves a route to OpenGL: every pixel and channel gets a value that the host can predict.

kernel void test_pattern(write_only image2d_t image, uint seed) {
    uint x = get_global_id(0), y = get_global_id(1);
    if (x >= get_image_width(image) || y >= get_image_height(image)) return;

    uint4 bytes = (uint4)(7 * x + seed, 11 * y + 3 * seed, x * y + 5 * seed, 255) & 255u;
    write_imagef(image, (int2)(x, y), convert_float4(bytes) / 255.0f);
}
