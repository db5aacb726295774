/** The lab for real machines: ranks in worker JVMs, audited by Linux and the driver. */
@NullMarked
package dev.muster.conformance.real;

import org.jspecify.annotations.NullMarked;
