/** Turns options, variables and configuration files into one value per communicator. */
@NullMarked
package dev.muster.core.settings;

import org.jspecify.annotations.NullMarked;
