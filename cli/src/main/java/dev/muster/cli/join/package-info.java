/** {@code muster id} and {@code muster join}: one rank of a job that something else launches. */
@NullMarked
package dev.muster.cli.join;

import org.jspecify.annotations.NullMarked;
