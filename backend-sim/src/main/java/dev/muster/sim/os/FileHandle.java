package dev.muster.sim.os;

/** An open file or directory. */
final class FileHandle extends OpenFile {
  private final Inode inode;
  private final String label;
  private final boolean directory;

  FileHandle(Inode inode, String label, boolean directory) {
    this.inode = inode;
    this.label = label;
    this.directory = directory;
    inode.retain();
  }

  Inode inode() {
    return inode;
  }

  boolean isDirectory() {
    return directory;
  }

  @Override
  protected String describe() {
    return label;
  }

  @Override
  protected void closed() {
    inode.unlock(this);
    inode.release();
  }
}
