/** {@code muster grid}: where ranks go on a grid. */
@NullMarked
package dev.muster.cli.grid;

import org.jspecify.annotations.NullMarked;
