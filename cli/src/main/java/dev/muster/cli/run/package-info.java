/** {@code muster run} and {@code muster sweep}: a whole job, once or under every fault. */
@NullMarked
package dev.muster.cli.run;

import org.jspecify.annotations.NullMarked;
