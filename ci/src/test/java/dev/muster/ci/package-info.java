/** Runs the packaged command in NVIDIA's CUDA image, by Testcontainers. */
@NullMarked
package dev.muster.ci;

import org.jspecify.annotations.NullMarked;
