"""Capabilities documents of WMS and WMTS servers."""

XLINK = 'xmlns:xlink="http://www.w3.org/1999/xlink"'


def make_wms_capabilities(base_url, version="1.3.0"):
    """One layer inherits Web Mercator from its group, and the other has only a national grid."""
    root, tag, namespace = ("WMT_MS_Capabilities", "SRS", "")
    if version == "1.3.0":
        root, tag, namespace = "WMS_Capabilities", "CRS", 'xmlns="http://www.opengis.net/wms"'
    return f"""<{root} version="{version}" {namespace} {XLINK}>
      <Service><Title>Maps</Title></Service>
      <Capability>
        <Request><GetMap>
          <Format>image/jpeg</Format><Format>image/png</Format>
          <DCPType><HTTP><Get>
            <OnlineResource xlink:href="{base_url}/wms?map=a.map&amp;service=wms&amp;"/>
          </Get></HTTP></DCPType>
        </GetMap></Request>
        <Layer>
          <Title>All</Title><{tag}>EPSG:2056</{tag}>
          <Layer><Name>cadastre</Name><Title>Cadastre</Title></Layer>
          <Layer>
            <Title>Imagery</Title><{tag}>EPSG:3857</{tag}><Attribution><Title>Survey office</Title></Attribution>
            <Layer><Name>ortho &amp; dop</Name><Title>Aerial &lt;b&gt;2026&lt;/b&gt;</Title></Layer>
          </Layer>
        </Layer>
      </Capability>
    </{root}>"""


def make_wmts_capabilities(base_url, *, is_restful=True, tile_size_px=256, top_left="-20037508.3428 20037508.3428"):
    """The matrices have the zoom levels 8 to 18."""
    matrices = "".join(
        f"""<TileMatrix><ows:Identifier>level:{zoom}</ows:Identifier>
          <ScaleDenominator>{559082264.0287178 / 2**zoom * 256 / tile_size_px:.4f}</ScaleDenominator>
          <TopLeftCorner>{top_left}</TopLeftCorner>
          <TileWidth>{tile_size_px}</TileWidth><TileHeight>{tile_size_px}</TileHeight></TileMatrix>"""
        for zoom in range(8, 19)
    )
    template = base_url + "/ortho/{Style}/{Time}/{TileMatrixSet}/{TileMatrix}/{TileRow}/{TileCol}.png"
    resource = f'<ResourceURL format="image/png" resourceType="tile" template="{template}"/>' * is_restful
    return f"""<Capabilities xmlns="http://www.opengis.net/wmts/1.0" xmlns:ows="http://www.opengis.net/ows/1.1" {XLINK}>
      <ows:ServiceProvider><ows:ProviderName>Survey office</ows:ProviderName></ows:ServiceProvider>
      <ows:OperationsMetadata><ows:Operation name="GetTile"><ows:DCP><ows:HTTP>
        <ows:Get xlink:href="{base_url}/wmts?"><ows:Constraint name="GetEncoding">
          <ows:AllowedValues><ows:Value>KVP</ows:Value></ows:AllowedValues>
        </ows:Constraint></ows:Get>
      </ows:HTTP></ows:DCP></ows:Operation></ows:OperationsMetadata>
      <Contents>
        <Layer>
          <ows:Title>Aerial &lt;b&gt;2026&lt;/b&gt;</ows:Title><ows:Identifier>ortho</ows:Identifier>
          <Style><ows:Identifier>grey</ows:Identifier></Style>
          <Style isDefault="true"><ows:Identifier>normal</ows:Identifier></Style>
          <Format>image/png</Format>
          <Dimension><ows:Identifier>Time</ows:Identifier><Default>2026</Default><Value>2020</Value></Dimension>
          <TileMatrixSetLink><TileMatrixSet>national</TileMatrixSet></TileMatrixSetLink>
          <TileMatrixSetLink><TileMatrixSet>web</TileMatrixSet></TileMatrixSetLink>
          {resource}
        </Layer>
        <TileMatrixSet><ows:Identifier>national</ows:Identifier>
          <ows:SupportedCRS>urn:ogc:def:crs:EPSG::2056</ows:SupportedCRS>{matrices}</TileMatrixSet>
        <TileMatrixSet><ows:Identifier>web</ows:Identifier>
          <ows:SupportedCRS>urn:ogc:def:crs:EPSG:6.18.3:3857</ows:SupportedCRS>{matrices}</TileMatrixSet>
      </Contents>
    </Capabilities>"""
