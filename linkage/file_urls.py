from django.urls import path

from linkage.views import datasets, encoding, exports, mappings, quality, releases

urlpatterns = [
    path("projects/<int:project_id>/files/upload/", datasets.upload, name="upload"),
    path("projects/<int:project_id>/files/server/", datasets.server_folder, name="server_folder"),
    path("projects/<int:project_id>/encoding/", encoding.page, name="encoding"),
    path("projects/<int:project_id>/mappings/", mappings.new, name="new_mapping"),
    path("files/<int:dataset_id>/remove/", datasets.remove, name="remove_dataset"),
    path("mappings/<int:mapping_id>/", mappings.page, name="mapping"),
    path("mappings/<int:mapping_id>/spec.toml", mappings.download, name="download_mapping"),
    path("mappings/<int:mapping_id>/quality/", quality.page, name="quality"),
    path("mappings/<int:mapping_id>/missing/", quality.declare, name="declare_missing"),
    path("runs/<int:run_id>/exports/", exports.page, name="exports"),
    path("runs/<int:run_id>/exports/release/", releases.page, name="release"),
    path("runs/<int:run_id>/links.csv", exports.links, name="links"),
    path("runs/<int:run_id>/clusters.csv", exports.links, {"name": "clusters"}, name="clusters"),
    path("exports/<int:export_id>/download/", exports.download, name="download_export"),
    path("exports/<int:export_id>/open/", exports.set_opened, name="open_export"),
    path("exports/<int:export_id>/delete/", exports.delete, name="delete_export"),
]
