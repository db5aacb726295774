/** Links every pair of ranks by the fastest way that proves to work. */
@NullMarked
package dev.muster.core.link;

import org.jspecify.annotations.NullMarked;
