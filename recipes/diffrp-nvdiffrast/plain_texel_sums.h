
// The source sums a texel's gradients within a warp first, by a vote of all 32 threads. Threads whose texel
// lies outside the texture skip that vote, and with boundary_mode="zero" the sums then come out wrong.
#undef caAtomicAddTexture
#define caAtomicAddTexture(texels, mip_level, offset, gradient) atomicAdd(&(texels)[offset], (gradient))
