/** What Muster's own modules share. It is not API. */
@NullMarked
package dev.muster.platform.internal;

import org.jspecify.annotations.NullMarked;
