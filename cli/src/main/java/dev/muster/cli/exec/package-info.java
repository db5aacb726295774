/** {@code muster exec}, and {@code muster sweep} of a program. */
@NullMarked
package dev.muster.cli.exec;

import org.jspecify.annotations.NullMarked;
