/** The protocol's door: {@link dev.muster.core.Backends} puts it on a platform. */
@NullMarked
package dev.muster.core;

import org.jspecify.annotations.NullMarked;
