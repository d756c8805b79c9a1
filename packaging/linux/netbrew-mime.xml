<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="text/x-caffe-prototxt">
    <comment>Caffe net or solver</comment>
    <sub-class-of type="text/plain"/>
    <icon name="netbrew"/>
    <glob pattern="*.prototxt"/>
  </mime-type>
  <mime-type type="application/x-caffemodel">
    <comment>Caffe weights</comment>
    <icon name="netbrew"/>
    <glob pattern="*.caffemodel"/>
  </mime-type>
  <mime-type type="application/x-netbrew-project">
    <comment>Netbrew project</comment>
    <icon name="netbrew"/>
    <glob pattern="*.netbrew"/>
  </mime-type>
</mime-info>
