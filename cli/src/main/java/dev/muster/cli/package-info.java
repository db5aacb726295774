/** The {@code muster} command: its entry point and the list of its subcommands. */
@NullMarked
package dev.muster.cli;

import org.jspecify.annotations.NullMarked;
