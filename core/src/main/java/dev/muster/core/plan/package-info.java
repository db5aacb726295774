/** Pure functions from the facts that ranks gather to what they will do. */
@NullMarked
package dev.muster.core.plan;

import org.jspecify.annotations.NullMarked;
