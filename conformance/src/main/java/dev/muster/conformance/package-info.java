/** The conformance suite: runs the rules of RULES.md in a lab, and reports. */
@NullMarked
package dev.muster.conformance;

import org.jspecify.annotations.NullMarked;
