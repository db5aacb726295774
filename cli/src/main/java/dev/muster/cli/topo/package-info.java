/** {@code muster topo}: shows a machine as text, as JSON and as a picture. */
@NullMarked
package dev.muster.cli.topo;

import org.jspecify.annotations.NullMarked;
