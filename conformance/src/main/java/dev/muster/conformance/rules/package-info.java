/** A property for each rule of RULES.md, written once for every lab. */
@NullMarked
package dev.muster.conformance.rules;

import org.jspecify.annotations.NullMarked;
