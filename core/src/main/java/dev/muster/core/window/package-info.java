/** What the ranks of one node share: a barrier, windows and named objects. */
@NullMarked
package dev.muster.core.window;

import org.jspecify.annotations.NullMarked;
