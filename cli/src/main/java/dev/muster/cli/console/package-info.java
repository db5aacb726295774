/** What all subcommands share: reports, exit statuses, units, colour and the log. */
@NullMarked
package dev.muster.cli.console;

import org.jspecify.annotations.NullMarked;
