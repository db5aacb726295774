/** NVIDIA's functions, each as a method that turns C arguments into calls of the simulator. */
@NullMarked
package dev.muster.standin.calls;

import org.jspecify.annotations.NullMarked;
