/** libibverbs. */
@NullMarked
package dev.muster.cuda.verbs;

import org.jspecify.annotations.NullMarked;
