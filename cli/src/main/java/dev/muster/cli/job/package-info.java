/** What a job is, on any backend: its flags, and the settings that travel to its processes. */
@NullMarked
package dev.muster.cli.job;

import org.jspecify.annotations.NullMarked;
