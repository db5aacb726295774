/** {@code muster doctor}: judges a survey of the machine, and writes it down as a machine file. */
@NullMarked
package dev.muster.cli.doctor;

import org.jspecify.annotations.NullMarked;
