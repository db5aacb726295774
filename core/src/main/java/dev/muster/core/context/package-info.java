/** What every part of a rank is given: who it is, its clock, and its first failure. */
@NullMarked
package dev.muster.core.context;

import org.jspecify.annotations.NullMarked;
