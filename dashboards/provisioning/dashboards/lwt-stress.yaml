# Set LWT_STRESS_DASHBOARDS to the folder with loader.json and paxos.json.
apiVersion: 1
providers:
  - {name: lwt-stress, folder: lwt-stress, type: file, options: {path: $LWT_STRESS_DASHBOARDS}}
