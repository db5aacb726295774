/**
 * Finds out what a machine has and what works on it, through the platform alone, and judges
 * nothing.
 */
@NullMarked
package dev.muster.cli.doctor.survey;

import org.jspecify.annotations.NullMarked;
