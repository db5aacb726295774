package dev.muster.core.link;

import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * A parent's links, for a communicator split from it. The child uses an annex of each link buffer,
 * so it maps and proves nothing, and can work at the same time as its parent.
 *
 * @param indexInParent for each of the child's ranks in this node, its index in the parent's node
 */
public record Heritage(Links parent, int annex, IntUnaryOperator indexInParent) {
  /** The child's links, with this rank's signals cleared of what an earlier child left there. */
  public Links claim(Holdings child) {
    Links links =
        parent.subset(
            child,
            index -> indexInParent.applyAsInt(child.job().members().rankOf(index)),
            parent.layout().annex(annex));
    IntStream.range(0, child.plan().size())
        .mapToLong(links::local)
        .distinct()
        .forEach(end -> child.processor().zero(end, links.layout().headerBytes(), child.waits()));
    return links;
  }
}
