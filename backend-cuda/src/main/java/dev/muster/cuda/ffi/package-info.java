/** Calls into C: one downcall shape, the memory that a call needs, and shared libraries. */
@NullMarked
package dev.muster.cuda.ffi;

import org.jspecify.annotations.NullMarked;
