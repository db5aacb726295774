/** One run of a program: its processes, its faults and its verdict. */
@NullMarked
package dev.muster.standin.run;

import org.jspecify.annotations.NullMarked;
