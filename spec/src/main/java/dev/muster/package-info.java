/** What a program that uses Muster sees. Start at {@link dev.muster.Backend}. */
@NullMarked
package dev.muster;

import org.jspecify.annotations.NullMarked;
